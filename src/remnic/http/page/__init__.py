"""`remnic ui`: a server-rendered page for the user's own machine."""
