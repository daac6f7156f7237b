-- What were all hosts doing at this moment? For each host and event, the three busiest pairs of
-- thread name and function. A host that has no sample then gets one row, with 0 samples.
--
-- It runs on DuckDB and on Spark. examples/run-fleet defines its two views:
--   samples   the hosts' .ndjson files
--   moment    one row, of from_ns and to_ns in Unix time
WITH busy AS (
  SELECT host, event, comm, sym, count(*) AS samples
  FROM samples CROSS JOIN moment
  WHERE CAST(wall_ns AS BIGINT) >= from_ns AND CAST(wall_ns AS BIGINT) < to_ns
  GROUP BY host, event, comm, sym
), ranked AS (
  SELECT *,
    round(100.0 * samples / sum(samples) OVER (PARTITION BY host, event), 1) AS share,
    row_number() OVER (PARTITION BY host, event ORDER BY samples DESC, comm, sym) AS place
  FROM busy
)
SELECT hosts.host, event, comm, sym, coalesce(samples, 0) AS samples, share
FROM (SELECT DISTINCT host FROM samples) AS hosts
LEFT JOIN ranked ON ranked.host = hosts.host AND place <= 3
ORDER BY hosts.host, event, place;
