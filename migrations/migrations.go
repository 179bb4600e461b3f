// Package migrations embeds the schema: a folder per database engine, a numbered file per step.
// A released file is never edited.
package migrations

import "embed"

// Files holds sqlite/*.sql and postgres/*.sql.
//
//go:embed sqlite/*.sql postgres/*.sql
var Files embed.FS
