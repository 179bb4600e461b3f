// Package reconcile holds orders, their requests to providers, the one pure decision that
// moves them ([Decide]), and the [Engine] that carries the decision out: decide, save, call,
// fold the answers in. It reaches the outside only through the interfaces it declares.
package reconcile
