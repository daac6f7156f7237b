// ---- Clock ----
