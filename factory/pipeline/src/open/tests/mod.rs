mod archives;
mod drafts;
mod signed;
mod skills;
