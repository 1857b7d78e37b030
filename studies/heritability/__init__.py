"""Studies of NIM heritability and fine-mapping. Their tables are in data/heritability."""
