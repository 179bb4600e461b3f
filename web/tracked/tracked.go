// Package tracked serves the part of the API for shops that call their providers themselves, which
// docs/tracked-orders.md describes.
package tracked

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"unstuck/reconcile"
	"unstuck/web/api"
	"unstuck/web/guard"
)

// A Store reads orders.
type Store interface {
	Order(ctx context.Context, id string) (*reconcile.Order, error)
}

type handlers struct {
	store  Store
	engine *reconcile.Engine
}

// Mount adds the routes by which a shop tells of its own calls.
func Mount(routes *guard.Routes, store Store, engine *reconcile.Engine) {
	h, shop := handlers{store, engine}, routes.API(reconcile.Shop)
	shop.POST("/v1/orders/:id/sending", h.sending)
	shop.POST("/v1/orders/:id/result", h.result)
	shop.POST("/v1/orders/:id/deadline", h.deadline)
}

func (h handlers) sending(c echo.Context) error {
	var body call
	if err := api.Decode(c, &body); err != nil {
		return err
	}
	return h.tell(c, &body, nil)
}

func (h handlers) result(c echo.Context) error {
	var body struct {
		call
		result
	}
	if err := api.Decode(c, &body); err != nil {
		return err
	}
	return h.tell(c, &body.call, &body.result)
}

func (h handlers) deadline(c echo.Context) error {
	var body struct {
		Deadline api.Deadline `json:"deadline"`
	}
	if err := api.Decode(c, &body); err != nil {
		return err
	}
	if body.Deadline == 0 {
		return invalid(`deadline is missing; give a time, or a duration from now, like "30m"`)
	}
	return h.track(c, nil, reconcile.Tracking{Deadline: reconcile.Instant(body.Deadline)})
}

// tell records a call that is about to be sent or, if there is a result, what came of it.
func (h handlers) tell(c echo.Context, told *call, came *result) error {
	checkout, err := told.checkout(guard.Param(c, "id"))
	if err != nil {
		return err
	}
	order, err := h.store.Order(c.Request().Context(), guard.Param(c, "id"))
	switch missing := reconcile.DenialOf(err) == reconcile.DeniedNotFound; {
	case missing && checkout != nil:
		order = &reconcile.Order{Spec: checkout.Spec}
	case missing:
		return reconcile.Deny(reconcile.DeniedNotFound, `%v; the first call for an order carries it in the field "order"`, err)
	case err != nil:
		return err
	}
	tracking, err := told.tracking(order)
	if err == nil && came != nil {
		tracking.Result, err = came.answer(tracking, order.Request(told.RequestID))
	}
	if err != nil {
		return err
	}
	return h.track(c, checkout, tracking)
}

func (h handlers) track(c echo.Context, checkout *reconcile.Checkout, tracking reconcile.Tracking) error {
	order, created, err := h.engine.Track(c.Request().Context(), guard.Param(c, "id"), checkout, tracking)
	if err != nil {
		return err
	}
	status := http.StatusOK
	if created {
		status = http.StatusCreated
	}
	return api.Reply(c, status, order, api.Include{Requests: true})
}

func invalid(format string, args ...any) error {
	return reconcile.Deny(reconcile.DeniedInvalid, format, args...)
}
