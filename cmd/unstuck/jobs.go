package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/go-co-op/gocron/v2"
)

// A job runs at the start, and then on a timer, on every replica: the timer gives no exclusion.
// Its context ends at shutdown. A failure is logged, and the next turn comes all the same.
type job struct {
	name  string
	every time.Duration
	// overlap is how many turns may start while an earlier one still runs. Past that they are skipped.
	overlap int
	run     func(ctx context.Context) error
}

func (s *server) schedule(j job) { s.jobs = append(s.jobs, j) }

func startJobs(ctx context.Context, jobs []job, log *slog.Logger) (gocron.Scheduler, error) {
	scheduler, err := gocron.NewScheduler(gocron.WithStopTimeout(drainMargin))
	if err != nil {
		return nil, err
	}
	for _, j := range jobs {
		turns := make(chan struct{}, 1+j.overlap)
		task := gocron.NewTask(func() {
			select {
			case turns <- struct{}{}:
				j.turn(ctx, log)
				<-turns
			default:
			}
		})
		_, err := scheduler.NewJob(gocron.DurationJob(j.every), task, gocron.WithName(j.name), gocron.WithStartAt(gocron.WithStartImmediately()))
		if err != nil {
			return nil, errors.Join(fmt.Errorf("schedule the %s: %w", j.name, err), scheduler.Shutdown())
		}
	}
	scheduler.Start()
	return scheduler, nil
}

func (j job) turn(ctx context.Context, log *slog.Logger) {
	defer func() {
		if cause := recover(); cause != nil {
			log.Error("job failed", "job", j.name, "error", cause, "stack", string(debug.Stack()))
		}
	}()
	if ctx.Err() != nil {
		return
	}
	if err := j.run(ctx); err != nil && ctx.Err() == nil {
		log.Error("job failed", "job", j.name, "error", err)
	}
}
