package reconcile

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARunCountsAnOrderOnceHoweverOftenItWasTakenUp(t *testing.T) {
	var sweep, dispatcher tally
	for range 3 {
		dispatcher.leave("waiting", leftHealing)
		dispatcher.leave("cured", leftHealing)
		dispatcher.leave("raised", leftHealing)
		dispatcher.call(Place, Unknown)
	}
	dispatcher.leave("raised", leftForPerson)
	sweep.leave("waiting", leftHealing)
	sweep.leave("cured", leftCompleted)
	sweep.leave("cured", leftAsItWas)

	sweep.absorb(&dispatcher)
	assert.Equal(t, Run{Orders: 3, Healing: 1, NeedPerson: 1, Completed: 1, Calls: 3}, sweep.read())
	assert.Zero(t, dispatcher.read())
}

func TestARunCountsMoreOrdersThanItRemembers(t *testing.T) {
	var sweep, dispatcher tally
	for i := range maxTallied + 5 {
		dispatcher.leave(strconv.Itoa(i), leftCompleted)
	}
	sweep.absorb(&dispatcher)
	assert.Equal(t, Run{Orders: maxTallied + 5, Completed: maxTallied + 5}, sweep.read())
	assert.Len(t, sweep.left, maxTallied)
}
