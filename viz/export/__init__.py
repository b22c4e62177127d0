"""Files that leave the app: pages, tables and animations."""
