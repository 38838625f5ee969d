CREATE TABLE marts.daily_revenue AS
SELECT order_date, sum(total) AS revenue FROM orders WHERE status <> 'NEW' GROUP BY order_date;

CREATE VIEW marts.carrier_speed AS
SELECT carrier, avg(hours) AS mean_hours FROM deliveries GROUP BY carrier;
