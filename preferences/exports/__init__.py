"""A fit's files: weights, methods, report and replication bundle."""
