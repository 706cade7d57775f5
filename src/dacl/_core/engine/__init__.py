"""The verbs of KDTree and of the libraries: locking, changes, batches and reuse."""
