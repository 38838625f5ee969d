//! The columns that decide which record of a key wins.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringArray};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{DataType, Int64Type};
use arrow::row::{RowConverter, SortField};
use lakegate_config::Upsert;
use lakegate_context::{DatasetContext, Error, Result};
use lakegate_model::{Cdc, Column, Schema};
use lakegate_reader::arrow_schema;
use lakegate_rules::keys::{Key, KeyColumns};
use lakegate_sql::Predicate;
use lakegate_sql::column::{ColumnPath, missing};
use lakegate_table::provenance;

use crate::contest::Candidates;
use crate::source::{Origin, Rows};
use crate::text_order::sort_keys;

/// `latest_by`.
struct Order {
    path: ColumnPath,
    /// It is a user's text, and not a position that is made to sort.
    is_text: bool,
    converter: RowConverter,
}

impl Order {
    fn of(&self, records: &RecordBatch) -> Result<arrow::row::Rows> {
        let values = self.path.read(records)?;
        let values = if self.is_text { Arc::new(sort_keys(values.as_string())) } else { values };
        Ok(self.converter.convert_columns(&[values])?)
    }
}

pub(crate) struct Columns {
    key: KeyColumns,
    order: Option<Order>,
    deletes: Option<Predicate>,
    /// Of the record in its object, under `provenance`.
    line: Option<usize>,
    run: usize,
    /// Those that may have Debezium's placeholder.
    patchable: Vec<usize>,
}

impl Columns {
    /// The last of `columns` is the run.
    pub(crate) fn bind(cx: DatasetContext, upsert: &Upsert, columns: &[Column]) -> Result<Self> {
        let (schema, dataset) = (arrow_schema(&Schema { columns: columns.to_vec() }), cx.dataset);
        let fields = schema.fields();
        let unfit = |key: &str, why: String| {
            Error::Invalid(format!("`{}` cannot be merged by its `{key}`: {why}", dataset.name))
        };
        let column = |key, name: &String| {
            ColumnPath::find(fields, name).ok_or_else(|| unfit(key, missing(fields, name)))
        };
        let key = upsert.key.iter().map(|name| column("key", name).map(|path| (path.clone(), path.kind)));
        let order = |name| {
            let path = column("latest_by", name)?;
            let is_text = path.kind == DataType::Utf8 && dataset.read.cdc.is_none();
            let kind = if is_text { DataType::Binary } else { path.kind.clone() };
            let converter = RowConverter::new(vec![SortField::new(kind)])
                .map_err(|error| unfit("latest_by", error.to_string()))?;
            Ok::<_, Error>(Order { path, is_text, converter })
        };
        let deletes = dataset.delete_when().map(|sql| Predicate::bind(&sql, fields, cx.now())).transpose();
        let is_patchable = |at: &usize| {
            dataset.read.cdc == Some(Cdc::Debezium)
                && matches!(fields[*at].data_type(), DataType::Utf8 | DataType::List(_))
        };
        let line = provenance::line_column();
        Ok(Self {
            key: KeyColumns::new(key.collect::<Result<_>>()?)
                .map_err(|error| unfit("key", error.to_string()))?,
            order: upsert.latest_by.as_ref().map(order).transpose()?,
            deletes: deletes.map_err(|fault| unfit("delete_when", fault.to_string()))?,
            line: columns.iter().position(|column| *column == line),
            run: columns.len() - 1,
            patchable: (0..columns.len() - 1).filter(is_patchable).collect(),
        })
    }

    /// Without an order, the first record of a key stays.
    pub(crate) fn is_ordered(&self) -> bool {
        self.order.is_some()
    }

    /// The positions of those that tell a record's key and run.
    pub(crate) fn identifying(&self) -> Vec<usize> {
        self.key.parts.iter().map(|(path, _)| path.steps()[0]).chain([self.run]).collect()
    }

    /// The positions of all that a record of `origin` competes by. A stored one is as complete as it can be made.
    pub(crate) fn deciding(&self, origin: Origin) -> Vec<usize> {
        let mut all = self.identifying();
        all.extend(self.order.iter().map(|order| order.path.steps()[0]).chain(self.line));
        if origin == Origin::Log {
            all.extend(
                self.deletes.iter().flat_map(Predicate::columns).chain(self.patchable.iter().copied()),
            );
        }
        all
    }

    /// With the rows that have all parts of one.
    pub(crate) fn keys(&self, records: &RecordBatch) -> Result<(Vec<Key>, BooleanBuffer)> {
        let keys = self.key.read(records)?;
        let is_complete = keys.complete();
        Ok((keys.keys, is_complete))
    }

    pub(crate) fn runs<'r>(&self, records: &'r RecordBatch) -> &'r StringArray {
        records.column(self.run).as_string()
    }

    /// The `chosen` of `rows`, whose `keys` are known.
    pub(crate) fn candidates(
        &self,
        rows: &Rows,
        keys: &[Key],
        chosen: &BooleanBuffer,
        ranks: &HashMap<String, u32>,
    ) -> Result<Candidates> {
        let (mut candidates, records, origin) = (Candidates::default(), &rows.records, rows.first.origin);
        if chosen.count_set_bits() == 0 {
            return Ok(candidates);
        }
        let order = self.order.as_ref().map(|order| order.of(records)).transpose()?;
        let deletes = self.deletes.as_ref().filter(|_| origin == Origin::Log).map(|it| it.evaluate(records));
        let deletes = deletes
            .transpose()
            .map_err(|error| Error::Invalid(format!("`delete_when` has failed: {error}")))?;
        let lines = self.line.map(|at| records.column(at).as_primitive::<Int64Type>());
        let patchable = if origin == Origin::Log { &self.patchable[..] } else { &[] };
        for row in chosen.set_indices() {
            let place = (
                ranks.get(self.runs(records).value(row)).copied().unwrap_or(0),
                lines.filter(|lines| lines.is_valid(row)).map_or(0, |lines| lines.value(row).cast_unsigned()),
            );
            let is_delete =
                origin == Origin::Tombstones || deletes.as_ref().is_some_and(|it| it.holds.value(row));
            let placeholders =
                patchable.iter().copied().filter(|at| is_placeholder(records.column(*at), row));
            let order = order.as_ref().map_or(&[][..], |order| order.row(row).data());
            candidates.push(keys[row], order, place, rows.address(row), is_delete, placeholders);
        }
        Ok(candidates)
    }
}

/// An array has it as its one text, or as the numbers of its bytes.
fn is_placeholder(values: &ArrayRef, row: usize) -> bool {
    if let Some(texts) = values.as_string_opt::<i32>() {
        return [Cdc::PLACEHOLDER, Cdc::PLACEHOLDER_IN_BASE64].contains(&texts.value(row));
    }
    let Some(lists) = values.as_list_opt::<i32>() else { return false };
    match lists.value_length(row) as usize {
        1 => is_placeholder(&lists.value(row), 0),
        length if length == Cdc::PLACEHOLDER.len() => {
            arrow::compute::cast(&lists.value(row), &DataType::Int64).is_ok_and(|numbers| {
                numbers
                    .as_primitive::<Int64Type>()
                    .iter()
                    .eq(Cdc::PLACEHOLDER.bytes().map(|it| Some(it.into())))
            })
        }
        _ => false,
    }
}
