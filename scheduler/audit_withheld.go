package scheduler

// checkDependencies recounts what an app and its groups wait for.
func (au *auditor) checkDependencies(a *app) {
	awaited, withheld := 0, 0
	for id, mustSucceed := range prerequisites(a.job) {
		if earlier := au.apps.byID[id]; earlier != nil {
			awaited++
			if listed, found := earlier.dependents[a.id]; !found || listed != mustSucceed {
				au.problem("%s: it comes after %s, which would not tell it of its end", a.id, id)
			}
		}
	}
	au.count(a.id.String(), "awaited apps", a.awaited, awaited)
	groups := map[*ask]int{}
	for _, k := range a.asks {
		withheld += k.withheld
		for _, later := range k.followers {
			if k.succeeded < k.total {
				groups[later]++
			}
			if (k.failed > 0 || k.skippedFor != nil) && later.skippedFor == nil {
				au.problem("%s: %s waits for %s, which cannot succeed", a.id, later.name(), k.name())
			}
		}
	}
	for _, k := range a.asks {
		au.count(k.name()+" of "+a.id.String(), "awaited groups", k.awaitedGroups, groups[k])
	}
	au.count(a.id.String(), "withheld", a.withheld, withheld)
}

// recountWaiting divides the ask's tasks that are yet to run into those that may, and those that may not.
func (au *auditor) recountWaiting(k *ask) (pending, withheld int) {
	a, running := k.app, len(k.containers)
	waiting := max(k.total-running-k.succeeded-k.failed-k.dropped, 0)
	if running > 0 && (a.awaited > 0 || k.awaitedGroups > 0) || k.group.MaxParallel > 0 && running > k.group.MaxParallel {
		au.problem("%s of %s: %d tasks run, and not so many may", k.name(), a.id, running)
	}
	switch {
	case k.skippedFor != nil:
		return 0, 0
	case a.paused || a.awaited > 0 || a.unmet != "" || k.awaitedGroups > 0:
		return 0, waiting
	case k.group.MaxParallel > 0:
		withheld = max(running+waiting-k.group.MaxParallel, 0)
	}
	return waiting - withheld, withheld
}
