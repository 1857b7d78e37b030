"""What the parts share. Import from the module that holds the name, so that loading stays quick."""
