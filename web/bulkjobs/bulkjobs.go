// Package bulkjobs serves the pages of bulk actions: the list, and each job's preview and progress.
package bulkjobs

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"unstuck/reconcile"
	"unstuck/reconcile/bulk"
	"unstuck/views"
	"unstuck/views/bulkview"
	"unstuck/views/i18n"
	"unstuck/web/console"
	"unstuck/web/guard"
	"unstuck/web/orderfilter"
)

type pages struct {
	console *console.Console
	jobs    *bulk.Service
}

// Mount adds /bulk and the pages below it.
func Mount(routes *guard.Routes, con *console.Console, jobs *bulk.Service) {
	p := pages{con, jobs}
	viewer, manager := routes.Console(reconcile.Viewer), routes.Console(bulk.LeastRole)
	viewer.GET("/bulk", p.list)
	viewer.GET("/bulk/:id", p.show)
	viewer.GET("/bulk/:id/results.csv", p.export)
	manager.POST("/bulk", p.preview)
	manager.POST("/bulk/:id/apply", p.apply)
	for verb, step := range jobs.Steps() {
		manager.POST("/bulk/:id/"+verb, func(c echo.Context) error {
			_, err := step(c.Request().Context(), guard.Actor(c), c.Param("id"))
			return backToJob(c, err)
		})
	}
}

func (p pages) list(c echo.Context) error {
	page, err := p.jobs.Jobs(c.Request().Context(), console.After(c), console.PageSize)
	if err != nil {
		return err
	}
	return p.console.Render(c, http.StatusOK, views.Page{
		Title: i18n.T(console.Context(c), "nav.bulk"), Section: views.Bulk, Refresh: c.Request().URL.RequestURI(),
		Body: bulkview.List(page.Rows, console.Paging(c, page.Next)),
	})
}

// preview takes the form of the Stuck and Orders pages.
func (p pages) preview(c echo.Context) error {
	filter, err := orderfilter.Parse(c.FormValue("filter"))
	if err != nil {
		return err
	}
	selection := bulk.Selection{IDs: c.Request().PostForm["id"]}
	if c.FormValue("scope") == "all" {
		selection = bulk.Selection{Filter: &filter}
	} else if len(selection.IDs) == 0 {
		return console.Redirect(c, views.ListURL(filter), views.Unknown, i18n.T(console.Context(c), "bulk.tick_first"))
	}
	job, err := p.jobs.Preview(c.Request().Context(), guard.Actor(c), reconcile.WishKind(c.FormValue("action")), selection)
	if err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, bulkview.URL(job.ID))
}

func itemFilter(c echo.Context) bulk.ItemFilter {
	return bulk.ItemFilter{
		Result: bulk.Result(c.QueryParam("result")), Effect: reconcile.Effect(c.QueryParam("effect")), Denial: reconcile.Denial(c.QueryParam("denial")),
	}
}

func (p pages) show(c echo.Context) error {
	job, err := p.jobs.Job(c.Request().Context(), c.Param("id"))
	if err != nil {
		return err
	}
	return p.render(c, http.StatusOK, bulkview.Job{Job: job, Form: bulk.Options{Rate: bulk.DefaultRate, Trial: job.Refunds()}})
}

func (p pages) render(c echo.Context, status int, view bulkview.Job) error {
	view.Role, view.Showing = guard.Actor(c).Role, itemFilter(c)
	items, err := p.jobs.Items(c.Request().Context(), view.ID, view.Showing, console.After(c), console.PageSize)
	if err != nil {
		return err
	}
	view.Items = items.Rows
	page := views.Page{Title: bulkview.Title(console.Context(c), view.Job), Section: views.Bulk}
	if c.Request().Method == http.MethodGet {
		view.Paging = console.Paging(c, items.Next)
		if view.State == bulk.Paused || view.DueAt() != reconcile.Never {
			page.Refresh = c.Request().URL.RequestURI()
		}
	}
	page.Body = bulkview.Page(view)
	return p.console.Render(c, status, page)
}

func (p pages) apply(c echo.Context) error {
	ctx := console.Context(c)
	job, err := p.jobs.Job(ctx, c.Param("id"))
	if err != nil {
		return err
	}
	rate, badRate := strconv.Atoi(cmp.Or(strings.TrimSpace(c.FormValue("rate")), strconv.Itoa(bulk.DefaultRate)))
	if badRate != nil {
		return reconcile.Deny(reconcile.DeniedInvalid, "the rate must be a whole number of orders per second")
	}
	view := bulkview.Job{Job: job, Form: bulk.Options{Rate: rate, Trial: c.FormValue("trial") != "", Note: strings.TrimSpace(c.FormValue("note"))}}
	if view.NoteMissing = job.State == bulk.Previewed && view.NeedsNote() && view.Form.Note == ""; view.NoteMissing {
		return p.render(c, http.StatusUnprocessableEntity, view)
	}
	_, err = p.jobs.Apply(ctx, guard.Actor(c), job.ID, view.Form)
	return backToJob(c, err)
}

// backToJob shows the job as it now stands, which also explains a step that came too late.
func backToJob(c echo.Context, err error) error {
	address := bulkview.URL(c.Param("id"))
	if reconcile.DenialOf(err) == reconcile.DeniedEffectChanged {
		return console.Redirect(c, address, views.Unknown, i18n.T(console.Context(c), "bulk.moved_on"))
	} else if err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, address)
}

func (p pages) export(c echo.Context) error {
	ctx := c.Request().Context()
	job, err := p.jobs.Job(ctx, c.Param("id"))
	if err != nil {
		return err
	}
	read := func(after reconcile.Cursor) (reconcile.Page[bulk.Item], error) {
		return p.jobs.Items(ctx, job.ID, itemFilter(c), after, reconcile.MaxPage)
	}
	return console.Export(c, job.ID+".csv", []string{"order_id", "amount", "currency", "effect", "result", "reason"}, read, func(item bulk.Item) []string {
		amount := ""
		if item.Currency != "" {
			amount = item.Decimal()
		}
		return []string{item.OrderID, amount, string(item.Currency), string(item.Effect), string(item.Result), string(item.Denial)}
	})
}
