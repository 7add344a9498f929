package store

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"sync"
	"time"
)

// These are requests a second, from one process to one bucket.
const (
	// fastestRate is where the halving starts. From there up, requests are not paced.
	fastestRate = 2000
	slowestRate = 4
)

// pacer spaces out the requests to a store that is throttling them. Throttling
// halves the rate, which then doubles every second.
//
// It is no rate.Limiter, whose waiters keep the times they were given at the
// slowest rate.
type pacer struct {
	second time.Duration
	// limit is the user's own, or infinite.
	limit float64
	// turn is held by the request that goes next, and guards next.
	turn chan struct{}
	next time.Time

	mu sync.Mutex
	// lowered is when the rate was last halved, to lowRate.
	lowered time.Time
	lowRate float64
}

func newPacer(s settings) (*pacer, error) {
	p := &pacer{second: second, limit: math.Inf(1), turn: make(chan struct{}, 1), lowRate: fastestRate}
	if text := s["lance_aimd_max_rate"]; text != "" {
		limit, err := strconv.ParseFloat(text, 64)
		if err != nil || limit != 0 && !(limit >= 0.01) {
			return nil, fmt.Errorf(`storage option "lance_aimd_max_rate" must be a number of requests a second, not %q`, text)
		}
		if limit > 0 {
			p.limit = limit
		}
	}
	return p, nil
}

// recovered needs p.mu.
func (p *pacer) recovered(now time.Time) float64 {
	return p.lowRate * math.Exp2(float64(now.Sub(p.lowered))/float64(p.second))
}

// gap returns the time between two requests.
func (p *pacer) gap(now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	rate := p.limit
	if recovered := p.recovered(now); recovered < fastestRate {
		rate = min(rate, recovered)
	}
	return time.Duration(float64(p.second) / rate)
}

func (p *pacer) slowDown(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// Requests that were under way together count as one.
	if now.Sub(p.lowered) >= p.second/5 {
		p.lowRate, p.lowered = max(min(p.recovered(now), p.limit, fastestRate)/2, slowestRate), now
	}
}

// wait returns when the next request may start.
func (p *pacer) wait(ctx context.Context) error {
	if p.gap(time.Now()) == 0 {
		return nil
	}
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := sleep(ctx, time.Until(p.next)); err != nil {
		return err
	}
	now := time.Now()
	p.next = now.Add(p.gap(now))
	return nil
}
