//! A call that is under way, and the words for how it ends.

use protocol::RequestId;
use protocol::device::{Reason, Report};

use crate::kinds::ros::velocity::Velocity;

#[derive(Debug)]
pub struct Call {
    pub job: RequestId,
    asked: Velocity,
    has_moved: bool,
    /// Why it was ended before its time.
    pub cut_by: Option<Reason>,
}

impl Call {
    pub fn new(job: RequestId, asked: Velocity) -> Self {
        Self { job, asked, has_moved: false, cut_by: None }
    }

    pub fn observe(&mut self, velocity: Velocity) {
        self.has_moved |= velocity.follows(self.asked);
    }

    /// Its result, once odometry shows rest.
    pub fn at_rest(&self) -> Report {
        let is_confirmed = self.has_moved || self.asked == Velocity::ZERO;
        let report = match self.cut_by {
            Some(reason) => {
                Report::interrupted(reason, "It was stopped, and the robot is at rest.")
            }
            None if is_confirmed => Report::done(),
            None => Report::done().with_message(
                "The commands were sent, but by its odometry the robot did not move as asked. Its \
                 motors may be off or blocked, its command type may be another, or the motion was \
                 too slight to show.",
            ),
        };
        report.with_confirmed(is_confirmed)
    }

    pub fn still_moving() -> Report {
        let message = "The robot did not stop: its odometry still shows motion. Zero velocity is \
                       still being sent. Tell the person at once.";
        Report::error(Reason::Failed, message).with_confirmed(false)
    }
}
