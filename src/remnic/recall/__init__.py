"""Find the memories that matter to a prompt, a diff or a file, and show them."""
