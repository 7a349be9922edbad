"""PubMed, through NCBI's E-utilities, and the medical skill."""
