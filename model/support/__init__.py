"""What every part needs and the paper does not speak of: errors, files, threads, spelling."""
