"""What the browser's views can ask, and the answers. The server and the exports share them."""
