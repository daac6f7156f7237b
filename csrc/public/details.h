// ---- Details ----
