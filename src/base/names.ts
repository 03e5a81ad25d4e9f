/** Short and plain, because it ends up in the path of a socket. */
export const SESSION_NAME = /^\w[\w.-]{0,39}$/;
