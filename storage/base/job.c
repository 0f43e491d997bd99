#include "weir/storage/base/job.h"

#include <sched.h>

#include "weir/storage/base/thread.h"

struct run {
	struct job *job;
	job_task *task;
	void *context;
	size_t count;
	atomic_size_t next;
};

struct worker {
	struct run *run;
	unsigned number;
	struct thread *thread;
};

void job_init(struct job *job, struct budget *parent, size_t memory_limit, unsigned workers,
	      struct spill_area *spill)
{
	*job = (struct job){.spill = spill, .workers = workers};
	budget_init(&job->budget, parent, memory_limit);
	pthread_mutex_init(&job->lock, NULL);
}

void job_finish(struct job *job)
{
	pthread_mutex_destroy(&job->lock);
}

void job_fail(struct job *job, int rc, const struct error *err)
{
	pthread_mutex_lock(&job->lock);
	if (job->rc == 0) {
		job->failure = *err;
		atomic_store_explicit(&job->rc, rc, memory_order_release);
	}
	pthread_mutex_unlock(&job->lock);
}

int job_check(struct job *job, struct error *err)
{
	int rc = atomic_load_explicit(&job->rc, memory_order_acquire);

	if (rc == 0)
		return budget_check(&job->budget, err);
	*err = job->failure;
	return rc;
}

static void work(void *argument)
{
	struct worker *worker = argument;
	struct run *run = worker->run;
	struct error err;

	for (size_t index = run->next++; index < run->count; index = run->next++) {
		int rc = job_check(run->job, &err);

		if (rc == 0)
			rc = run->task(run->context, worker->number, index, &err);
		if (rc < 0) {
			job_fail(run->job, rc, &err);
			break;
		}
	}
}

int job_run(struct job *job, size_t count, job_task *task, void *context, struct error *err)
{
	struct run run = {.job = job, .task = task, .context = context, .count = count};
	struct worker *workers = memory_alloc(NULL, job->workers * sizeof(*workers));
	unsigned started = 1;

	/* Tasks do not depend on the number of workers, so a refused thread only costs time. */
	for (; started < MIN(job->workers, count); started++) {
		workers[started] = (struct worker){.run = &run, .number = started};
		workers[started].thread = thread_start(work, &workers[started]);
		if (!workers[started].thread)
			break;
	}
	workers[0] = (struct worker){.run = &run};
	work(&workers[0]);
	while (--started > 0)
		thread_join(workers[started].thread);
	memory_free(NULL, workers);
	return job_check(job, err);
}

unsigned cpu_count(void)
{
	cpu_set_t cpus;

	return sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? (unsigned)CPU_COUNT(&cpus) : 1;
}
