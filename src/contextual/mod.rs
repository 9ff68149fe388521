//! Choosing by what is known of the visitor.
