// Package auditview writes the audit log.
package auditview

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"unstuck/reconcile"
	"unstuck/reconcile/access"
	"unstuck/views"
	"unstuck/views/bulkview"
	"unstuck/views/i18n"
	"unstuck/views/signinview"
)

// ExportPath is where the log is had as CSV.
const ExportPath = "/audit.csv"

// A List is one page of the log.
type List struct {
	Filter  reconcile.AuditFilter
	Entries []reconcile.AuditEntry
	Paging  views.Paging
}

func (l List) filtered() bool { return l.Filter != reconcile.AuditFilter{} }

func address(path string, f reconcile.AuditFilter) string {
	query := url.Values{}
	if f.Actor != "" {
		query.Set("actor", f.Actor)
	}
	if f.Target != "" {
		query.Set("target", f.Target)
	}
	if f.Denied {
		query.Set("denied", "1")
	}
	return views.URL(path, query)
}

// URL is the address of the entries that a filter selects.
func URL(f reconcile.AuditFilter) string { return address(string(views.Audit), f) }

// what names an entry's effect, or else its action. An action with no words shows as it is stored.
func what(ctx context.Context, e reconcile.AuditEntry) string {
	if e.Effect != "" {
		return i18n.Word(ctx, e.Effect)
	}
	key := "action." + string(e.Action)
	if text := i18n.T(ctx, key); text != key {
		return text
	}
	return string(e.Action)
}

// targetURL leads to an order or a job, and for anything else to the rest of its entries.
func targetURL(e reconcile.AuditEntry) string {
	switch area, _, dotted := strings.Cut(string(e.Action), "."); {
	case !dotted:
		return views.OrderURL(e.Target)
	case area == "bulk":
		return bulkview.URL(e.Target)
	default:
		return URL(reconcile.AuditFilter{Target: e.Target})
	}
}

// outcome returns why an entry was refused, if it was, and its note. Package access starts the
// note of a refusal with its code.
func outcome(ctx context.Context, e reconcile.AuditEntry) (why, note string) {
	if e.Denial != "" && slices.Contains(access.Actions, e.Action) {
		code, rest, _ := strings.Cut(e.Note, " ")
		for _, refusal := range access.Refusals {
			if refusal.Code == code {
				return signinview.Explain(ctx, refusal), rest
			}
		}
	}
	return i18n.Word(ctx, e.Denial), e.Note
}
