"""`seqsmith fairseq`: fairseq's own command lines. argparse reads them, as it does there."""
