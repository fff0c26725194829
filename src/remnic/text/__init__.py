"""Text as data: search terms, embeddings, secret masking and safe display."""
