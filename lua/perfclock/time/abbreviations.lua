-- The hours east of UTC that a zone's abbreviation can mean. An abbreviation that the reader's own
-- zone uses needs no entry, and one that is also a common word in logs has none.
-- stylua: ignore
return {
  UTC = { 0 }, UT = { 0 }, GMT = { 0 }, Z = { 0 },
  WET = { 0 }, WEST = { 1 }, BST = { 1, 6 }, CET = { 1 }, CEST = { 2 }, MEZ = { 1 }, MESZ = { 2 },
  EET = { 2 }, EEST = { 3 }, MSK = { 3 },
  WAT = { 1 }, SAST = { 2 }, EAT = { 3 },
  IST = { 5.5, 2, 1 }, IDT = { 3 }, PKT = { 5 }, NPT = { 5.75 }, ICT = { 7 }, WIB = { 7 },
  HKT = { 8 }, SGT = { 8 }, JST = { 9 }, KST = { 9 },
  AWST = { 8 }, ACST = { 9.5 }, ACDT = { 10.5 }, AEST = { 10 }, AEDT = { 11 },
  NZST = { 12 }, NZDT = { 13 },
  NST = { -3.5 }, NDT = { -2.5 }, BRT = { -3 }, AST = { -4, 3 }, ADT = { -3 },
  EST = { -5 }, EDT = { -4 }, CST = { -6, 8 }, CDT = { -5 }, MST = { -7 }, MDT = { -6 },
  PST = { -8 }, PDT = { -7 }, AKST = { -9 }, AKDT = { -8 }, HST = { -10 },
}
