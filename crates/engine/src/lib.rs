//! Rules and expectations, evaluated on Arrow batches.
