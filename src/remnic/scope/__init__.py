"""Turn a folder, or a declared context, into the spaces that it may read and write."""
