"""What commands print: safe text, tables and progress."""
