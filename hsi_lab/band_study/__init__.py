"""Band selection: which wavelengths tell the classes apart."""
