//! What a saved file keeps of a snapshot besides its objects.
