"""The turn and its reducer. Live, past and observed sessions each feed it through an adapter."""
