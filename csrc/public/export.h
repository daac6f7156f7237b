// ---- Export ----
