// ---- Summary ----
