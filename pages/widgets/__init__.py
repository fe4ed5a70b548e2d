"""The forms, tables and other views that the screens are built from."""
