package console

import (
	"github.com/labstack/echo/v4"

	"unstuck/reconcile"
	"unstuck/views"
	"unstuck/views/i18n"
	"unstuck/views/pages"
)

func (con *Console) overview(c echo.Context) (err error) {
	ctx := Context(c)
	reader := i18n.From(ctx)
	view := pages.Overview{Period: pages.SpanNamed(c.QueryParam("span")).Latest(reader), Health: con.config.Engine.Health()}
	if view.Backlog, err = con.config.Store.Backlog(ctx); err != nil {
		return err
	}
	if view.Pauses, err = con.config.Store.Pauses(ctx, reconcile.Now()); err != nil {
		return err
	}
	if view.Counts, err = con.chart.count(ctx, view.Period, reader.Now); err != nil {
		return err
	}
	return con.show(c, views.Overview, i18n.T(ctx, "nav.overview"), view.Body())
}
