// ---- Picture ----
