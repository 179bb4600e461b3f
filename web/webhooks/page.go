package webhooks

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"unstuck/reconcile"
	"unstuck/reconcile/inbox"
	"unstuck/views"
	"unstuck/views/i18n"
	"unstuck/views/inboxview"
	"unstuck/web/console"
	"unstuck/web/guard"
)

const pagePath = "/notifications/incoming"

// A Store lists either the events that have found no order yet, or all the others.
type Store interface {
	Events(ctx context.Context, open bool, after reconcile.Cursor, limit int) (reconcile.Page[inbox.Event], error)
}

// MountPage adds the console's list of incoming events.
func MountPage(routes *guard.Routes, con *console.Console, store Store) {
	routes.Console(reconcile.Viewer).GET(pagePath, func(c echo.Context) error {
		var view inboxview.Page
		var err error
		if view.Open, err = readList(c, store, "open", true); err != nil {
			return err
		}
		if view.Done, err = readList(c, store, "done", false); err != nil {
			return err
		}
		title := i18n.T(console.Context(c), "incoming.title")
		return con.Render(c, http.StatusOK, views.Page{Title: title, Section: views.Notifications, Body: view.Body()})
	})
}

// readList reads one of the page's two lists. While the other is paged through, it returns nil.
func readList(c echo.Context, store Store, name string, open bool) (*inboxview.List, error) {
	if !console.ShowsList(c, name) {
		return nil, nil
	}
	page, err := store.Events(c.Request().Context(), open, console.After(c), console.PageSize)
	return &inboxview.List{Events: page.Rows, Paging: console.ListPaging(c, name, page.Next)}, err
}
