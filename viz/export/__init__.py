"""Files that leave the app: HTML pages and GIF animations."""
