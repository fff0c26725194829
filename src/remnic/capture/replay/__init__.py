"""Make notes of the sessions in the clients' transcripts."""
