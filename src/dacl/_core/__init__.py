"""The compiled engine. Its sources are in src/_core; this folder holds their stubs."""
