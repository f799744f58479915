//! Every plugin on dumps as people hand them over.
