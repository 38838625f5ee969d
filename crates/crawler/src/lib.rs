//! Rolling exclude patterns that keep Glue crawlers fast and never lose history.
