// Package audit serves the audit log.
package audit

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"unstuck/reconcile"
	"unstuck/views"
	"unstuck/views/auditview"
	"unstuck/views/i18n"
	"unstuck/web/console"
	"unstuck/web/guard"
)

// A Log lists audit entries, newest first. The store is one.
type Log interface {
	AuditLog(ctx context.Context, f reconcile.AuditFilter, after reconcile.Cursor, limit int) (reconcile.Page[reconcile.AuditEntry], error)
}

type pages struct {
	console *console.Console
	log     Log
}

// Mount adds /audit and its export.
func Mount(routes *guard.Routes, con *console.Console, log Log) {
	p, viewer := pages{con, log}, routes.Console(reconcile.Viewer)
	viewer.GET(string(views.Audit), p.show)
	viewer.GET(auditview.ExportPath, p.export)
}

func readFilter(c echo.Context) (reconcile.AuditFilter, error) {
	f := reconcile.AuditFilter{
		Actor: strings.TrimSpace(c.QueryParam("actor")), Target: strings.TrimSpace(c.QueryParam("target")), Denied: c.QueryParam("denied") == "1",
	}
	if !reconcile.IsText(f.Actor + " " + f.Target) {
		return f, reconcile.Deny(reconcile.DeniedInvalid, "the actor and the target must be text")
	}
	return f, nil
}

func (p pages) show(c echo.Context) error {
	filter, err := readFilter(c)
	if err != nil {
		return err
	}
	page, err := p.log.AuditLog(c.Request().Context(), filter, console.After(c), console.PageSize)
	if err != nil {
		return err
	}
	return p.console.Render(c, http.StatusOK, views.Page{
		Title: i18n.T(console.Context(c), "nav.audit"), Section: views.Audit,
		Body: auditview.Page(auditview.List{Filter: filter, Entries: page.Rows, Paging: console.Paging(c, page.Next)}),
	})
}

func (p pages) export(c echo.Context) error {
	filter, err := readFilter(c)
	if err != nil {
		return err
	}
	read := func(after reconcile.Cursor) (reconcile.Page[reconcile.AuditEntry], error) {
		return p.log.AuditLog(c.Request().Context(), filter, after, reconcile.MaxPage)
	}
	header := []string{"at", "actor", "role", "via", "action", "target", "effect", "note", "denial"}
	return console.Export(c, "audit.csv", header, read, func(e reconcile.AuditEntry) []string {
		return []string{
			e.At.Time().Format(time.RFC3339), e.Actor.Name, string(e.Actor.Role), string(e.Actor.Via),
			string(e.Action), e.Target, string(e.Effect), e.Note, string(e.Denial),
		}
	})
}
