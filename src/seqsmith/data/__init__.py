"""Files to pairs, pairs to ids, ids to batches."""
