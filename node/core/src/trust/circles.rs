//! Circles: some of the owner's friends, under a name that a bundle can be published to.

use api::{
    Kind,
    trust::{Friend, JoinCircle, LeaveCircle},
};
use protocol::{Audience, Circle};

use super::friends::position;
use crate::{Actor, Error, Node, Result};

impl Node {
    /// Puts friends in a circle. They hear of all that was published to it so far.
    pub async fn join_circle(
        &self,
        actor: &Actor,
        JoinCircle { circle, names }: JoinCircle,
    ) -> Result<Vec<Friend>> {
        let friends = self.set_members(actor, circle, &names, true)?;
        self.announce(Vec::new()).await;
        Ok(friends)
    }

    /// Takes friends out of a circle. They keep what they have fetched, and get nothing more.
    pub async fn leave_circle(
        &self,
        actor: &Actor,
        LeaveCircle { circle, names }: LeaveCircle,
    ) -> Result<Vec<Friend>> {
        self.set_members(actor, circle, &names, false)
    }

    /// Refuses a circle that nobody is in, which is most often a slip of the hand.
    pub(crate) fn check_audience(&self, audience: Audience) -> Result<()> {
        let roster = self.trust.roster();
        match audience {
            Audience::Circle(circle) if roster.within(audience).is_empty() => Err(Error::new(
                Kind::NotFound,
                format!("none of your friends is in a circle named `{circle}`"),
            )
            .hint(format!(
                "use owner, friends or public, or run `bundlefabric trust circle add {circle} NAME`"
            ))),
            _ => Ok(()),
        }
    }

    fn set_members(
        &self,
        actor: &Actor,
        circle: Circle,
        names: &[String],
        are_in: bool,
    ) -> Result<Vec<Friend>> {
        self.edit_friends(actor, |entries| {
            for name in names {
                let at = position(entries, name)?;
                if are_in {
                    entries[at].circles.insert(circle);
                } else if !entries[at].circles.remove(&circle) {
                    return Err(Error::new(
                        Kind::NotFound,
                        format!("{name} is not in the circle `{circle}`"),
                    ));
                }
            }
            Ok(())
        })
    }
}
