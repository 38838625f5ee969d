//! A parser for DQDL, the rule language of AWS Glue Data Quality.
