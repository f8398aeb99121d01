-- A role that can read steelyard's views and none of its tables. Run this in the store's database, as its owner,
-- who needs CREATEROLE. Then give the role a password; in psql: \password steelyard_reader
CREATE ROLE steelyard_reader LOGIN;
ALTER ROLE steelyard_reader SET default_transaction_read_only = on;
ALTER ROLE steelyard_reader SET statement_timeout = '60s';
GRANT SELECT ON steelyard_runs, steelyard_means, steelyard_cases, steelyard_scores, steelyard_tags TO steelyard_reader;
