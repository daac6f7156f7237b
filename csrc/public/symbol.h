// ---- Symbol ----
